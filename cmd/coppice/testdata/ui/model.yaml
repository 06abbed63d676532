# Markup and escapes here must reach the page as text.
- when: Migrate
  turns:
    - text: "I will <img src=x onerror=\"window.scripted=1\"> run the \e[31mmigration\e[0m."
      calls: [{name: Bash, input: {command: "touch migrated # \u202e<b>safe</b>\u200b"}}]
    - text: Migrated.
    - {text: I got your message.}
- when: Pick a colour
  turns:
    - calls:
        - name: AskUserQuestion
          input: {questions: [{question: "Which should the buttons have?", header: Colour, options: [{label: Red, description: warm}, {label: Blue, description: cool}]}]}
    - calls: [{name: SendMessage, input: {to: stuck, message: "The <i>colour</i> is settled."}}]
    - text: Chosen.
- when: Tighten the rules
  turns:
    - calls: [{name: Write, input: {file_path: .coppice.yaml, content: "retries: 1\n"}}]
    - text: Tightened the rules.
- when: Audit
  turns:
    - calls:
        - name: Artifact
          input:
            file_path: report.html
            title: Audit report
            content: '<style>h1 {color: teal}</style><h1>Two faults</h1><script>top.postMessage("scripted", "*")</script>'
        - {name: SendFeedback, input: {message: The README names a flag that is gone}}
        - name: ReportFindings
          input: {findings: [{file: mean.go, line: 7, summary: The divisor may be zero, failure_scenario: Mean(nil) panics, severity: nit}]}
    - text: Audited.
- when: Never end
  turns:
    - &read {calls: [{name: Read, input: {file_path: shared.txt}}]}
    - calls: [{name: Write, input: {file_path: shared.txt, content: "first draft\n"}}]
    - stall: true
- when: Draft another
  turns:
    - *read
    - calls: [{name: Write, input: {file_path: shared.txt, content: "other draft\n"}}]
    - stall: true
- when: Plan the split
  turns:
    - calls: [{name: ExitPlanMode, input: {plan: "1. Move the parser into its own package.\n2. Keep the old names as aliases."}}]
    - text: I will not, then.
- when: Wait for leave
  turns:
    - calls: [{name: Bash, input: {command: touch asked}}]
    - text: Done.
- when: Ask for much
  turns:
    - &touch {calls: [{name: Bash, input: {command: touch one}}]}
    - *touch
    - calls: [{name: Bash, input: {command: mkdir two}}]
    - calls: [{name: Bash, input: {command: rm shared.txt}}]
    - calls:
        - name: AskUserQuestion
          input: {questions: [{question: "Which stay?", header: Flags, multiSelect: true, options: [{label: Old, description: known}, {label: New, description: short}]}]}
    - calls:
        - {name: Artifact, input: {file_path: notes.txt, content: "Größe <b>1</b>"}}
        - {name: Artifact, input: {file_path: dot.svg, content: '<svg xmlns="http://www.w3.org/2000/svg" width="20" height="20"><circle r="9"/></svg>'}}
    - stall: true
