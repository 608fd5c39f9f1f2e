# The generated parts of the manual page.

function roff(text) {
	text = replace(replace(text, "\\", "\\e"), "-", "\\-")
	return "\\&" replace(replace(replace(text, "'", "\\(aq"), "^", "\\(ha"), "~", "\\(ti")
}

function bold(text) {
	return "\\fB" roff(text) "\\fR"
}

function sentence(text) {
	return roff(toupper(substr(text, 1, 1)) substr(text, 2)) "."
}

function write_synopsis(c) {
	print ".SY sampler"
	print (c == 1 ? "[" bold(command_name[c]) "]" : bold(command_name[c]))
	print roff(command_arguments[c])
	print ".YS"
}

function write_command(c,    o, names, lines, count, i) {
	print ".SS " command_name[c]
	print sentence(command_purpose[c])
	for (o = 1; o <= options; o++)
		if (takes_option(c, o))
			names = names (names == "" ? "" : ",\n") bold("--" option_name[o])
	print ".PP\nOptions:\n" names ".\n.PP\n.EX"
	count = split(command_examples[c], lines, "\n")
	for (i = 1; i < count; i++)
		write_example(lines[i])
	print ".EE"
}

# --help has the remark beside the command, which is too wide for an indented page.
function write_example(line) {
	sub(/^ +/, "", line)
	if (match(line, /  +/))
		line = "# " substr(line, RSTART + RLENGTH) "\n" substr(line, 1, RSTART - 1)
	print roff(line)
}

function write_option(o,    form) {
	form = (option_letter[o] == "" ? "" : bold("-" option_letter[o]) ", ")
	form = form bold("--" option_name[o])
	print ".TP\n" form (option_value[o] == "" ? "" : " \\fI" roff(option_value[o]) "\\fR")
	print sentence(option_help[o])
	if (option_commands[o] != command_names)
		print ".br\nFor " replace(option_commands[o], " ", ", ") "."
}

function write_format(f,    suffixes) {
	suffixes = format_suffixes[f]
	sub(/ +$/, "", suffixes)
	print ".TP 12\n" bold(format_name[f]) "\n" roff(replace(suffixes, " ", ", "))
}

function write_part(part,    i) {
	for (i = 1; part == "SYNOPSIS" && i <= commands; i++)
		write_synopsis(i)
	for (i = 1; part == "COMMANDS" && i <= commands; i++)
		write_command(i)
	for (i = 1; part == "OPTIONS" && i <= options; i++)
		write_option(i)
	for (i = 1; part == "FORMATS" && i <= formats; i++)
		write_format(i)
}
