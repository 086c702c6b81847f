"""Where what was learned meets the test data: every class's score, and the certificate."""
