tasks:
  - {id: migrate, prompt: Migrate the database}
  - {id: colour, prompt: Pick a colour}
  - {id: rules, prompt: Tighten the rules}
  - {id: audit, prompt: Audit the code}
  - {id: stuck, prompt: Never end}
  - {id: rival, prompt: Draft another}
  - {id: write, each: [a, b], run: 'echo $COPPICE_ITEM >$COPPICE_ITEM.txt'}
  - {id: breaks, needs: write, run: touch bad}
