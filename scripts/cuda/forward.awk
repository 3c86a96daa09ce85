# Reads a preprocessed cuda.h, and writes a FORWARD line for each function.
BEGIN { RS = ";" }
{
	gsub(/[ \t\n]+/, " ")
	if (!match($0, /CUresult cu[A-Za-z0-9_]+ ?\([^(){}]*\) ?$/)) next
	split(substr($0, RSTART + length("CUresult ")), part, / ?[()]/)
	if (part[1] == "cuInit" || seen[part[1]]++) next
	arguments = ""
	count = part[2] == "void" ? 0 : split(part[2], parameter, ",")
	for (i = 1; i <= count; i++) {
		sub(/ ?(\[.*)?$/, "", parameter[i])
		sub(/.*[ *]/, "", parameter[i])
		arguments = arguments (i > 1 ? ", " : "") parameter[i]
	}
	printf "FORWARD(%s, (%s), (%s))\n", part[1], part[2], arguments
}
