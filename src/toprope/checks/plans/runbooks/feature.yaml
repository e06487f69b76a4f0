template_id: feature
name: Add a feature
description: >
  Implement new behaviour with a test that fails without it, document it, keep the suite green, and commit.
risk_level: low
allowed_environments: [local, development, test, staging, production]
steps:
  - step_id: build
    description: Build the feature, with a test that fails without it
    verification_method: verify_witness
    required_evidence: [test_id]
  - step_id: document
    description: Say how to use it, in the documentation or the changelog
    verification_method: verify_file_exists
    required_evidence: [path]
    expect: {changed: true}
  - step_id: tests
    description: Make sure that the whole suite passes
    verification_method: verify_tests_green
    required_evidence: [test_run_id]
  - step_id: commit
    description: Commit the feature with its test and documentation
    verification_method: verify_git_commit
    required_evidence: [commit_sha]
    expect: {clean: true}
