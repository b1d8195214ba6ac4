- id: trustline
  name: git trustline
  description: Block pushes that make an agent's permissions unsafe, or widen them without approval.
  entry: git-trustline hook pre-push
  language: rust
  stages: [pre-push]
  always_run: true
  pass_filenames: false
  verbose: true
  minimum_pre_commit_version: "3.2.0"
