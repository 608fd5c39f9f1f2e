# The commands for _describe, and each command's options for _arguments.

function quote(text) {
	return "'" replace(text, "'", "'\\''") "'"
}

function action(o) {
	if (option_kind[o] ~ /format|choice/)
		return "(" choices(o) ")"
	if (option_kind[o] ~ /pids|names/)
		return "_sampler_processes " option_kind[o]
	return option_kind[o] == "file" ? "_files" : option_kind[o] == "directory" ? "_files -/" : " "
}

function write_option(o,    rest, is_flag) {
	is_flag = option_kind[o] == "flag"
	rest = "[" replace(replace(option_help[o], "\\", "\\\\"), "]", "\\]") "]"
	if (!is_flag)
		rest = rest ":" replace(option_value[o], ":", "\\:") ":" action(o)
	print "\t\t" quote("*--" option_name[o] (is_flag ? "" : "=") rest)
	if (option_letter[o] != "")
		print "\t\t" quote("*-" option_letter[o] (is_flag ? "" : "+") rest)
}

function write_part(part,    c, o) {
	for (c = 1; part == "COMMANDS" && c <= commands; c++)
		print "\t\t" quote(command_name[c] ":" command_purpose[c])
	for (c = 1; part == "OPTIONS" && c <= commands; c++) {
		print "\t" command_name[c] ") specs=("
		for (o = 1; o <= options; o++)
			if (takes_option(c, o))
				write_option(o)
		print "\t) ;;"
	}
}
