# Reads the tables of commands, options and formats from preprocessed C, and prints a line for each
# entry, with tabs between the fields:
#
#   command  NAME  target|files|nothing  ARGUMENTS  PURPOSE
#   example  COMMAND  LINE
#   option   NAME  LETTER  VALUE_NAME  KIND  COMMANDS  HELP
#   format   NAME  SUFFIXES
#
# KIND says what completes the value: flag, pids, names, file, directory, format, choice or text.

function fail(message) {
	print "read_tables.awk: " message >"/dev/stderr"
	exit 1
}

# Splits "{ a, b }" at the commas that are not nested or quoted, and returns the number of items.
function split_items(text, items,    count, depth, token) {
	split("", items)
	while (match(text, /^("([^"\\]|\\.)*"|'([^'\\]|\\.)*'|[^"'{}(),]+|.)/)) {
		token = substr(text, 1, RLENGTH)
		text = substr(text, RLENGTH + 1)
		if ((token == "}" || token == ")") && --depth == 0)
			break
		if (depth == 1 && token == ",")
			count++
		else if (depth)
			items[count + 1] = items[count + 1] token
		if (token == "{" || token == "(")
			depth++
	}
	return count + (items[count + 1] ~ /[^ \t]/)
}

# Fills fields[name] from an initialiser. `order` names the fields that may come by position.
function read_fields(text, order, fields,    names, items, count, i, name) {
	split("", fields)
	split(order, names, " ")
	count = split_items(text, items)
	for (i = 1; i <= count; i++) {
		name = names[i]
		if (match(items[i], /^[ \t]*\.[a-z_]+/)) {
			name = substr(items[i], 1, RLENGTH)
			sub(/.*\./, "", name)
			sub(/^[^=]*=/, "", items[i])
		}
		fields[name] = items[i]
	}
}

# What the string literals in an expression hold, joined; empty for NULL.
function string_of(text,    literals, result, escaped) {
	while (match(text, /"([^"\\]|\\.)*"/)) {
		literals = literals substr(text, RSTART + 1, RLENGTH - 2)
		text = substr(text, RSTART + RLENGTH)
	}
	while (match(literals, /\\./)) {
		escaped = substr(literals, RSTART + 1, 1)
		result = result substr(literals, 1, RSTART - 1)
		result = result (escaped == "n" ? "\n" : escaped == "t" ? " " : escaped)
		literals = substr(literals, RSTART + 2)
	}
	return result literals
}

# Whether an expression such as "FOR_LIVE | FOR_PS" or "FOR_ALL & ~FOR_PS" includes a command's bit.
function has_bit(expression, bit,    inner, parts, count, i) {
	gsub(/[ \t]/, "", expression)
	while (match(expression, /\([^()]*\)/)) {
		parts["before"] = substr(expression, 1, RSTART - 1)
		parts["after"] = substr(expression, RSTART + RLENGTH)
		inner = has_bit(substr(expression, RSTART + 1, RLENGTH - 2), bit)
		expression = parts["before"] (inner ? bit : "0") parts["after"]
	}
	if ((count = split(expression, parts, "|")) > 1) {
		for (i = 1; i <= count; i++)
			if (has_bit(parts[i], bit))
				return 1
		return 0
	}
	if ((count = split(expression, parts, "&")) > 1) {
		for (i = 1; i <= count; i++)
			if (!has_bit(parts[i], bit))
				return 0
		return 1
	}
	if (expression ~ /^~/)
		return !has_bit(substr(expression, 2), bit)
	return expression == bit || (expression in bit_sets && has_bit(bit_sets[expression], bit))
}

function read_bit_sets(    items, count, sides) {
	for (count = split_items(definitions["command_bit"], items); count; count--) {
		gsub(/[ \t]/, "", items[count])
		split(items[count], sides, "=")
		bit_sets[sides[1]] = sides[2]
	}
}

function print_command(variable, number,    fields, name, bit, takes, lines, count, i) {
	gsub(/[& \t]/, "", variable)
	read_fields(definitions[variable], "name bit arguments purpose examples", fields)
	if ((name = string_of(fields["name"])) == "")
		fail("cannot read the definition of " variable)
	bit = fields["bit"]
	gsub(/[ \t]/, "", bit)
	command_names[number] = name
	command_bits[number] = bit
	takes = has_bit("FOR_LIVE", bit) ? "target" : has_bit("FOR_FILES", bit) ? "files" : "nothing"
	print "command", name, takes, string_of(fields["arguments"]), string_of(fields["purpose"])
	count = split(string_of(fields["examples"]), lines, "\n")
	for (i = 1; i < count; i++)
		print "example", name, lines[i]
}

function kind_of(value_name) {
	if (value_name == "")
		return "flag"
	if (value_name ~ /^[a-z0-9-]+(\|[a-z0-9-]+)+$/)
		return "choice"
	return value_name in kinds ? kinds[value_name] : "text"
}

function print_option(row,    fields, letter, value_name, takers, i) {
	read_fields(row, "name letter value_name commands store offset help", fields)
	for (i = 1; i in command_bits; i++)
		if (has_bit(fields["commands"], command_bits[i]))
			takers = takers " " command_names[i]
	if (takers == "")
		return
	if (match(fields["letter"], /'.'/))
		letter = substr(fields["letter"], RSTART + 1, 1)
	value_name = string_of(fields["value_name"])
	print "option", string_of(fields["name"]), letter, value_name, kind_of(value_name),
	      substr(takers, 2), string_of(fields["help"])
}

function print_format(row,    fields) {
	read_fields(row, "name suffixes", fields)
	gsub(/,/, "\" \"", fields["suffixes"])
	print "format", string_of(fields["name"]), string_of(fields["suffixes"])
}

function read_rows(table, rows,    count) {
	if (!(count = split_items(definitions[table], rows)))
		fail("cannot find the table " table)
	return count
}

BEGIN {
	OFS = "\t"
	kinds["PID[,PID...]"] = "pids"
	kinds["NAME[,NAME...]"] = "names"
	kinds["FILE"] = "file"
	kinds["DIR"] = "directory"
	kinds["FORMAT"] = "format"
	kinds["TYPE"] = "choice"
}

/^enum command_bit \{/ || /^(static )?const struct (command|option_row|format) .*= *\{/ {
	current = $0
	sub(/(\[\])? *(= *)?\{.*/, "", current)
	sub(/.* /, "", current)
	definitions[current] = ""
}

current != "" {
	definitions[current] = definitions[current] " " $0
	if (/\}; *$/)
		current = ""
}

END {
	read_bit_sets()
	count = read_rows("commands", rows)
	for (i = 1; i <= count; i++)
		print_command(rows[i], i)
	count = read_rows("option_table", rows)
	for (i = 1; i <= count; i++)
		print_option(rows[i])
	count = read_rows("formats", rows)
	for (i = 1; i <= count; i++)
		print_format(rows[i])
}
