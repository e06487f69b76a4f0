template_id: release
name: Release a version
description: >
  Write the changelog, test and commit the release, wait for CI, and have a person approve before anything is
  tagged, published or shipped.
risk_level: high
allowed_environments: [local, development, test, staging, production]
steps:
  - step_id: notes
    description: Set the version and write the changelog
    verification_method: verify_file_exists
    required_evidence: [path]
    expect: {changed: true}
    denied_tools: &publishing
      [git tag, gh release create, npm publish, pnpm publish, cargo publish, uv publish, poetry publish, twine]
  - step_id: tests
    description: Make sure that the whole suite passes
    verification_method: verify_tests_green
    required_evidence: [test_run_id]
    denied_tools: *publishing
  - step_id: commit
    description: Commit the release
    verification_method: verify_git_commit
    required_evidence: [commit_sha]
    expect: {clean: true}
    denied_tools: *publishing
  - step_id: ci
    description: Push, and wait until CI has passed on that commit
    verification_method: verify_ci_green
    required_evidence: [ci_run_id]
    denied_tools: *publishing
  - step_id: approve
    description: Have a person approve publishing this release
    verification_method: verify_human_approval
    required_evidence: [summary]
    denied_tools: *publishing
