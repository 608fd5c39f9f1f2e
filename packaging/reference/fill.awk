# Loads what read_tables.awk printed, then copies a template. A line that holds only @NAME@ is
# replaced by what write_part(NAME) prints; each of the other files here defines that function.

# A literal replacement, since awks differ on backslashes in gsub.
function replace(text, old, new,    at, result) {
	while ((at = index(text, old))) {
		result = result substr(text, 1, at - 1) new
		text = substr(text, at + length(old))
	}
	return result text
}

function takes_option(c, o) {
	return index(" " option_commands[o] " ", " " command_name[c] " ")
}

# The words that a value of kind format or choice may be, with blanks between them.
function choices(o) {
	if (option_value[o] == "TYPE")
		return "cpu wall"
	return option_kind[o] == "format" ? format_names : replace(option_value[o], "|", " ")
}

# The names of the commands that take "target" or "files".
function commands_taking(what,    c, names) {
	for (c = 1; c <= commands; c++)
		if (command_takes[c] == what)
			names = names " " command_name[c]
	return substr(names, 2)
}

BEGIN { FS = "\t" }

NR == FNR && $1 == "command" {
	command_name[++commands] = $2
	command_takes[commands] = $3
	command_arguments[commands] = $4
	command_purpose[commands] = $5
	command_names = command_names (commands > 1 ? " " : "") $2
}

NR == FNR && $1 == "example" { command_examples[commands] = command_examples[commands] $3 "\n" }

NR == FNR && $1 == "option" {
	option_name[++options] = $2
	option_letter[options] = $3
	option_value[options] = $4
	option_kind[options] = $5
	option_commands[options] = $6
	option_help[options] = $7
}

NR == FNR && $1 == "format" {
	format_name[++formats] = $2
	format_suffixes[formats] = $3
	format_names = format_names (formats > 1 ? " " : "") $2
}

NR == FNR { next }

/^[ \t]*@[A-Z]+@$/ {
	gsub(/[ \t@]/, "")
	write_part($0)
	next
}

{
	gsub(/@VERSION@/, version)
	gsub(/@DAY@/, day)
	gsub(/@COMMAND_NAMES@/, command_names)
	gsub(/@DEFAULT_COMMAND@/, command_name[1])
	gsub(/@TARGET_COMMANDS@/, commands_taking("target"))
	gsub(/@FILE_COMMANDS@/, commands_taking("files"))
	print
}
