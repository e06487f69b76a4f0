template_id: database-migration
name: Migrate a database
description: >
  Write a schema migration, test it, have a person approve it, and apply it with the project's migration tool
  rather than with raw SQL. The policy names the database, under [plans.databases].
risk_level: high
allowed_environments: [local, development, test, staging, production]
steps:
  - step_id: write
    description: Write the migration
    verification_method: verify_file_exists
    required_evidence: [path]
    expect: {changed: true}
    denied_tools: &raw_sql [psql, pg_restore, mysql, sqlite3]
  - step_id: tests
    description: Make sure that the suite passes with the new schema
    verification_method: verify_tests_green
    required_evidence: [test_run_id]
    denied_tools: *raw_sql
  - step_id: approve
    description: Have a person approve applying this migration
    verification_method: verify_human_approval
    required_evidence: [summary]
    max_ring: 1
  - step_id: apply
    description: Apply it with the project's migration tool
    verification_method: verify_migration_applied
    required_evidence: [migration_name]
    denied_tools: *raw_sql
    on_fail: retry
    on_fail_max_retries: 2
