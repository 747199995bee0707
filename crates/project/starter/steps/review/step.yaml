description: Review the run's changes against the project's standards
access: read
inputs:
  standards:
    type: string
    default: ""
    description: A Markdown file of rules, from the root of the repository
prepare: sh "$TACKROOM_STEP/rules.sh"
ok: output.findings.size() == 0
