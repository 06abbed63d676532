# What each agent of the demo says, turn by turn. A turn with `await` is held until
# that text has been seen: in the run's progress, or as the `cue` of a turn that has
# been asked for. So the story is the same however fast the machine is.
- when: Teach the greeter French and German
  turns:
    - delay: 400ms
      thinking: I should learn the layout and get a plan before handing out any writing.
      calls:
        - name: Agent
          input: {subagent_type: Explore, name: survey, description: Find where greetings live, prompt: "Survey: where are the greetings defined, and what tests cover them?"}
        - name: Agent
          input: {subagent_type: Plan, name: design, description: Plan the change, prompt: "Design: how should French, German and a farewell be added?"}
    - delay: 400ms
      text: The three pieces are small and can be written side by side.
      calls:
        - name: Agent
          input: {name: french, description: Greet in French, prompt: "French: add fr, Bonjour, to the greetings in greet.go, and say so in the README."}
        - name: Agent
          input: {name: german, description: Greet in German, prompt: "German: add de, Hallo, to the greetings in greet.go, and say so in the README."}
        - name: Agent
          input: {name: farewell, description: Add a farewell, prompt: "Farewell: add farewell.go with a function Farewell(name)."}
    - delay: 400ms
      calls:
        - name: Agent
          input: {subagent_type: Bash, name: verify, description: Check the result, prompt: "Verify: list the greetings and functions that are now on the branch."}
    - delay: 400ms
      text: >-
        The greeter now speaks French and German, and can say farewell. The linguists were warned of a clash in
        README.md and settled it with a message. German then conflicted with what had landed, and its author
        resolved that; the farewell failed the gate once and its author mended it.

- when: "Survey:"
  turns:
    - {delay: 600ms, calls: [{name: Grep, input: {pattern: greetings, output_mode: content}}, {name: Glob, input: {pattern: "*_test.go"}}]}
    - {delay: 600ms, text: "The greetings are one map in greet.go, and greet_test.go covers them."}

- when: "Design:"
  turns:
    - {delay: 600ms, calls: [{name: Read, input: {file_path: greet.go}}]}
    - {delay: 900ms, text: "Each language is one entry in the map in greet.go. Put Farewell in a file of its own."}

- when: "French:"
  turns:
    - &read {delay: 700ms, calls: [{name: Read, input: {file_path: greet.go}}, {name: Read, input: {file_path: README.md}}]}
    - delay: 700ms
      calls:
        - {name: Edit, input: {file_path: greet.go, old_string: "\t\"en\": \"Hello\",\n", new_string: "\t\"en\": \"Hello\",\n\t\"fr\": \"Bonjour\",\n"}}
        - {name: Edit, input: {file_path: README.md, old_string: "speaks English.", new_string: "speaks English and French."}}
    - {await: about to conflict in README.md, calls: [{name: Grep, input: {pattern: Bonjour}}]}
    - delay: 700ms
      thinking: Coppice warns that german is rewriting the same sentence. One of us can write it for both.
      calls:
        - {name: SendMessage, input: {to: german, message: "We are both rewriting line 3 of README.md. Please leave it to me: I will name German there too."}}
        - {name: Edit, input: {file_path: README.md, old_string: "English and French.", new_string: "English, French and German."}}
    - {cue: french has written, await: german has given way, delay: 300ms, text: "Added French, and named both new languages in the README."}

- when: "German:"
  turns:
    - *read
    - {delay: 900ms, calls: [{name: Edit, input: {file_path: README.md, old_string: "speaks English.", new_string: "speaks English and German."}}]}
    - {await: french has written, calls: [{name: Grep, input: {pattern: Hallo}}]}
    - delay: 700ms
      thinking: french will write that sentence for both of us, so I take mine back.
      calls: [{name: Edit, input: {file_path: README.md, old_string: "speaks English and German.", new_string: "speaks English."}}]
    - cue: german has given way
      await: french is landed
      calls: [{name: Edit, input: {file_path: greet.go, old_string: "\t\"en\": \"Hello\",\n", new_string: "\t\"en\": \"Hello\",\n\t\"de\": \"Hallo\",\n"}}]
    - {await: now conflicts with main in greet.go, calls: [{name: Grep, input: {pattern: Hallo}}]}
    - {delay: 300ms, text: "Added German. French has landed next to it, and I will keep both when the two are merged."}
    - {delay: 700ms, calls: [{name: Read, input: {file_path: greet.go}}]}
    - delay: 700ms
      thinking: Both sides add an entry, and both belong.
      calls:
        - name: Write
          input:
            file_path: greet.go
            content: |
              // Package greeter greets people in their own language.
              package greeter

              var greetings = map[string]string{
              	"de": "Hallo",
              	"en": "Hello",
              	"fr": "Bonjour",
              }

              // Greet greets name in the language, or in English if that is unknown.
              func Greet(language, name string) string {
              	word, known := greetings[language]
              	if !known {
              		word = greetings["en"]
              	}
              	return word + ", " + name + "!"
              }
    - {delay: 300ms, text: "Resolved the conflict in greet.go, keeping both languages."}

- when: "Farewell:"
  turns:
    - delay: 900ms
      calls:
        - name: Write
          input:
            file_path: farewell.go
            content: |
              package greeter

              // Farewell takes leave of name.
              func Farewell(name string) string { return "Goodbye, " + name + "!" }
    - {delay: 300ms, text: Added Farewell.}
    - {delay: 700ms, thinking: The gate wants every function in the README., calls: [{name: Read, input: {file_path: README.md}}]}
    - delay: 700ms
      calls: [{name: Edit, input: {file_path: README.md, old_string: "says hello.\n", new_string: "says hello.\n- `Farewell` says goodbye.\n"}}]
    - {delay: 300ms, text: "Added Farewell, and named it in the README as the tests require."}

- when: "Verify:"
  turns:
    - {delay: 600ms, calls: [{name: Bash, input: {command: "git grep -h -e '^func [FG]' -e '\": \"' -- '*.go'"}}]}
    - {delay: 600ms, text: "The branch has de, en and fr, and the functions Greet and Farewell."}
