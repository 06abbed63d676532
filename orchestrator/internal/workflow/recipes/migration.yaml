description: One agent writes the rules of a migration, one for each file or folder applies them, and a last one looks for what is left.

inputs:
  change:
    description: What to migrate, from what to what
  each:
    description: A glob of the files or folders that migrate one by one, such as services/*/
  check:
    description: A command that must pass for each, which finds it in $COPPICE_ITEM
    default: ""

tasks:
  - id: rules
    agent: Plan
    prompt: |
      Write the rules of a migration. Many agents will apply them at the same time, each to one match of {{inputs.each}},
      and their results must look as if one person had done it all. Find every form in which the old way is used, and give a
      rule for each, with an example from this repository. Each part lands by itself, so the rules must leave the parts that
      have not yet moved working.

      The migration:

      {{inputs.change}}
    document:
      type: object
      required: [rules, leftovers]
      additionalProperties: false
      properties:
        rules:
          type: array
          minItems: 1
          items:
            type: object
            required: [when, before, after]
            properties:
              when: &text {type: string, pattern: '\S'}
              before: {type: string}
              after: {type: string}
        pitfalls: {type: array, items: *text}
        leftovers:
          <<: *text
          description: How to search for what has not been migrated

  - id: migrate
    needs: rules
    each: "{{inputs.each}}"
    message: Migrate {{item}}
    check: sh -c "$COPPICE_INPUT_CHECK"
    prompt: |
      Migrate {{item}} by the rules that you are given, and touch nothing outside it. Keep its behaviour. If nothing there
      needs to change, change nothing. Report any use that no rule covers, and what you did about it.

      The migration:

      {{inputs.change}}

  - id: sweep
    needs: [rules, migrate]
    message: Finish the migration
    prompt: |
      All that matches {{inputs.each}} has been migrated. Search the whole repository for leftovers, as the rules say, and
      migrate them, documentation included. Remove what only the old way needed. Report whatever must stay as it is.

      The migration:

      {{inputs.change}}
