description: An architect designs, a project manager plans, engineers build in parallel, and a QA engineer tests and sends failures back.

inputs:
  goal:
    description: What to build
  test:
    description: A command that must pass with the QA engineer's tests, beside the gate
    default: ""

tasks:
  - id: architect
    agent: Plan
    prompt: |
      You are the architect. Study the repository, and design the simplest change that meets the goal.
      Engineers will build the parts at the same time without talking to one another, so fix every name, signature
      and format that one part shares with another. A QA engineer will test your acceptance criteria, so make each
      one observable, and cover the errors and edge cases.

      The goal:

      {{inputs.goal}}
    document:
      type: object
      required: [approach, files, interfaces, acceptance]
      additionalProperties: false
      properties:
        approach: &text {type: string, pattern: '\S'}
        files:
          type: array
          minItems: 1
          items:
            type: object
            required: [path, purpose]
            properties: {path: *text, purpose: *text}
        interfaces:
          description: The exact signatures and formats that the parts share
          type: array
          items: *text
        acceptance:
          description: What a test could observe when the goal is met
          type: array
          minItems: 1
          items: *text
        risks: {type: array, items: *text}

  - id: manager
    needs: architect
    agent: Plan
    prompt: |
      You are the project manager. Turn the architect's design into tasks for engineers, each of whom also gets the design.
      Cover every file of the design. Let as many tasks as possible run side by side, but do not split what one engineer
      would do in a few minutes. Each task lands by itself, so it must leave the build and the tests passing.
      Leave acceptance tests out: a QA engineer writes them afterwards.

      The goal:

      {{inputs.goal}}
    document: tasks

  - id: engineer
    needs: architect
    tasks_from: manager
    prompt: |
      You are an engineer, one of several who work towards the goal below at the same time. Do your task and no other.
      Keep to the interfaces in the architect's design exactly, since others are building on them.

      The goal:

      {{inputs.goal}}

  - id: qa
    needs: [architect, manager]
    sends_back: engineer
    message: Add acceptance tests
    check: sh -c "$COPPICE_INPUT_TEST"
    prompt: |
      You are the QA engineer. The engineers' work has landed. Write tests for each acceptance criterion in the architect's
      design, where this project keeps its tests, and run them. Take what to expect from the goal and the design, never from
      what the code happens to do. Change nothing but tests. Mend a test that is wrong; where the code is wrong, keep the
      test and report the failure against the task that wrote that code.

      The goal:

      {{inputs.goal}}
