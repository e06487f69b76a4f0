# As the manual of an earlier release showed it. It must keep working, so never edit it.
toprope:
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    GIT_DEPTH: 0
  script:
    - git fetch "$CI_MERGE_REQUEST_PROJECT_URL" "$CI_MERGE_REQUEST_TARGET_BRANCH_NAME"
    - toprope pull-request --target FETCH_HEAD --reports .verification/reports
  allow_failure:
    exit_codes: 3
  artifacts:
    when: always
    paths: [.verification/reports]
    reports:
      junit: .verification/reports/junit.xml
