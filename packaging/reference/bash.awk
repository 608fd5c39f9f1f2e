# The arms of a case statement that give each command's options and what completes their values.

function write_part(part,    c, o, kind) {
	for (c = 1; c <= commands; c++) {
		print "\t" command_name[c] ") options=("
		for (o = 1; o <= options; o++) {
			if (!takes_option(c, o))
				continue
			kind = option_kind[o] ~ /format|choice/ ? "'choice " choices(o) "'" : option_kind[o]
			print "\t\t[--" option_name[o] "]=" kind \
			      (option_letter[o] == "" ? "" : " [-" option_letter[o] "]=" kind)
		}
		print "\t) ;;"
	}
}
