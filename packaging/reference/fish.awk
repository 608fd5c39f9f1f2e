# A call of `complete` for each command and each option.

function quote(text) {
	return "'" replace(replace(text, "\\", "\\\\"), "'", "\\'") "'"
}

function value_flags(o) {
	if (option_kind[o] ~ /format|choice/)
		return " -x -a " quote(choices(o))
	if (option_kind[o] ~ /pids|names/)
		return " -x -a '(__sampler_processes " option_kind[o] ")'"
	if (option_kind[o] == "directory")
		return " -x -a '(__fish_complete_directories (__sampler_value))'"
	return option_kind[o] == "file" ? " -r -F" : option_kind[o] == "text" ? " -x" : ""
}

function write_part(part,    i) {
	for (i = 1; part == "COMMANDS" && i <= commands; i++)
		print "complete -c sampler -n __sampler_at_start -a " command_name[i] \
		      " -d " quote(command_purpose[i])
	for (i = 1; part == "OPTIONS" && i <= options; i++)
		print "complete -c sampler -n '__sampler_takes_options " option_commands[i] "'" \
		      (option_letter[i] == "" ? "" : " -s " option_letter[i]) " -l " option_name[i] \
		      value_flags(i) " -d " quote(option_help[i])
}
