# A sandbox scenario: a project with nothing in it.
bootSeconds: 0.2
