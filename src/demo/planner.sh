#!/bin/sh
# The demo's stand-in for a planner. It prints as Claude Code does, and has the same five steps for any goal.
set -e
prompt=$(cat)
calls=0

# say CONTENT: one API call.
say() {
  calls=$((calls + 1))
  usage='{"input_tokens":90,"output_tokens":1400,"cache_read_input_tokens":48000}'
  printf '{"type":"assistant","message":{"id":"msg_%s","model":"claude-sonnet-5-6","usage":%s,"content":[%s]}}\n' \
    "$FORGE_PLANNING-$$-$calls" "$usage" "$1"
}

# line_below HEADING: the first line of that part of the prompt, with nothing that JSON would have to escape.
line_below() {
  printf '%s\n' "$prompt" | sed -n "/^# $1/{n;n;p;q;}" | tr -d '"\\\000-\037'
}

# task KEY TITLE DESCRIPTION DEPENDENCIES
task() {
  printf '{"key":"%s","title":"%s","description":"%s","depends_on":[%s]}' "$@"
}

for file in README.md src/cart.js src/mail.js src/cart.test.js; do
  say "{\"type\":\"tool_use\",\"id\":\"t$calls\",\"name\":\"Read\",\"input\":{\"file_path\":\"$file\"}}"
  sleep 1
done

goal=$(line_below 'The goal')
note=$(line_below "The person's notes")
aside="A script wrote this, where an agent would have read the project.${note:+ It has your note: $note}"
if [ -n "$goal" ]; then
  tasks="$(task data 'Add the data that it needs' 'Add the fields, with a migration that keeps the present orders.' ''),"
  tasks="$tasks$(task rules 'Write the rules, with unit tests' 'Put them in src/, apart from the pages.' '"data"'),"
  tasks="$tasks$(task page 'Show it in the shop' 'Add the form and its empty state. It must work on a phone.' '"data"'),"
  tasks="$tasks$(task story 'Test it from end to end' 'One browser test that goes through it as a customer.' '"rules","page"'),"
  tasks="$tasks$(task docs 'Explain it in the README' 'Say what it does, and how to switch it off.' '"rules"')"
  criteria='"A customer can use it from start to end","The tests cover it, and pass"'
  [ ${#goal} -le 200 ] || goal='The goal'
  answer="{\"epic\":{\"title\":\"$goal\",\"description\":\"$aside\",\"acceptance_criteria\":[$criteria]},\"tasks\":[$tasks]}"
else
  criteria='"It works as its title says","A test covers it"'
  answer="{\"description\":\"$aside\",\"acceptance_criteria\":[$criteria],\"files\":[\"src/cart.js\",\"src/cart.test.js\"]}"
fi
say "{\"type\":\"text\",\"text\":\"$(printf '%s' "$answer" | sed 's/"/\\"/g')\"}"
