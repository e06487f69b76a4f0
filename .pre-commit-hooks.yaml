- id: toprope
  name: toprope verify
  description: Refuses a push unless the checked-out state is READY.
  entry: scripts/pre-push
  language: script
  stages: [pre-push]
  pass_filenames: false
  always_run: true
  minimum_pre_commit_version: "3.2.0"
