template_id: bug-fix
name: Fix a bug
version: 1.1.0
description: >
  Reproduce the bug or regression in a test, fix it, prove that the test fails without the fix, and commit.
risk_level: low
allowed_environments: [local, development, test, staging, production]
steps:
  - step_id: reproduce
    description: Write a test that shows the bug, and see it fail
    verification_method: verify_test_fails
    required_evidence: [test_id]
  - step_id: fix
    description: Change the source until that test passes
    verification_method: verify_witness
    required_evidence: [test_id]
    expect: {claim: fix}
  - step_id: tests
    description: Make sure that the whole suite passes
    verification_method: verify_tests_green
    required_evidence: [test_run_id]
  - step_id: commit
    description: Commit the fix with its test
    verification_method: verify_git_commit
    required_evidence: [commit_sha]
    expect: {clean: true}
