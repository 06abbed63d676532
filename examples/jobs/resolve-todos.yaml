# Has an agent settle one TODO comment. Each firing hears the last one's report.
tasks:
  - id: todo
    timeout: 30m
    prompt: |
      Find the TODO and FIXME comments with `git grep -nE 'TODO|FIXME'`. Choose one that is small and
      needs no decision from a person, do what it asks, cover that with a test, and remove the comment.
      If none fits, change nothing.

      End with a short report: the one that you settled, and those that you judged unfit, so that the
      next firing need not read them again.
