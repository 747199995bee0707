# Prints the rules in $INPUT_STANDARDS as JSON: its headings below the title or, if it has none, its list items.
set -eu
[ -n "$INPUT_STANDARDS" ] || exit 0
[ -f "$INPUT_STANDARDS" ] || { echo "$INPUT_STANDARDS is not in the workspace: commit it" >&2; exit 1; }

sed 's/[\\"]/\\&/g' < "$INPUT_STANDARDS" | LC_ALL=C awk '
  function add(kind, marker) {
    sub(marker, "")
    if (!seen[kind, $0]++) rules[kind] = rules[kind] (rules[kind] ? ", " : "") "\"" $0 "\""
  }
  NR == 1 { sub(/^\357\273\277/, "") }
  { gsub(/[\001-\037]/, " "); sub(/ +$/, "") }
  /^ *(```|~~~)/ { fenced = !fenced }
  fenced { next }
  /^##+ / { add("headings below the title", "^#+ +"); next }
  /^([-*+]|[0-9]+[.)]) / { add("list items", "^[^ ]+ +") }
  END {
    kind = ("headings below the title" in rules) ? "headings below the title" : "list items"
    if (!(kind in rules)) {
      print ENVIRON["INPUT_STANDARDS"] " has no rules: give each one a ## heading or a list item" | "cat >&2"
      exit 1
    }
    printf "{\"kind\": \"%s\", \"rules\": [%s]}\n", kind, rules[kind]
  }'
