"""What users rely on in each release, and tests that it has not moved.

An observation uses toprope as a user does and returns facts. Each folder in `golden` holds the
facts of one release, and today's toprope must still show them all. It may show more.

To add a release, see `record.py`. Never edit or record again what a release showed to make a test
pass, unless that was a wrong result which has since been corrected.
"""
