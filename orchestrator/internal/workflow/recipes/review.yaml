description: Three readers look for faults in a change, and a fourth checks what they found. `coppice findings` shows the result.

inputs:
  change:
    description: What to review, such as main...feature, a commit, or a folder
    default: the last commit
  focus:
    description: What deserves special care
    default: nothing in particular

tasks:
  - id: read
    each: [correctness, security, tests]
    agent: Plan
    prompt: |
      This is a code review, so write no plan. Review this for {{item}} alone; others cover the rest: {{inputs.change}}

      Use git to see the change. Your worktree holds the target branch, so read another branch's files with `git show`.
      Read the code around the change and its callers. Take special care over: {{inputs.focus}}

      Report with ReportFindings, with an empty list if all is well. Give each finding the category {{item}} and an input or
      state that shows it. Mark a fault that the change did not bring in as pre_existing, and a matter of taste as nit.

  - id: verify
    needs: read
    agent: Plan
    prompt: |
      This is a code review, so write no plan. Others have reviewed this: {{inputs.change}}

      Try to refute each of their findings, by reading the code and tracing its scenario. Then give each to ReportFindings again,
      with the same file, line and summary: with the verdict CONFIRMED if it holds, or with the outcome no_change_needed if not.
      End with a few lines on whether the change is ready.
