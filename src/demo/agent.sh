#!/bin/sh
# The demo's stand-in for a run's agent, and for its reviewer. It prints as Claude Code does, and writes a few files.
set -e
role=${1:-agent}
calls=0
model=claude-sonnet-5-6
[ "$FORGE_MODEL" != haiku ] || model=claude-haiku-4-5

# say CONTENT: one API call.
say() {
  calls=$((calls + 1))
  usage='{"input_tokens":90,"output_tokens":1800,"cache_read_input_tokens":64000}'
  printf '{"type":"assistant","message":{"id":"msg_%s","model":"%s","usage":%s,"content":[%s]}}\n' \
    "$FORGE_RUN-$FORGE_ATTEMPT-$role-$calls" "$model" "$usage" "$1"
}

# write FILE LINE…: adds the lines to the file.
write() {
  file=$1
  shift
  say "{\"type\":\"tool_use\",\"id\":\"t$calls\",\"name\":\"Edit\",\"input\":{\"file_path\":\"$file\"}}"
  sleep 1
  printf '%s\n' "$@" >>"$file"
  printf '{"type":"user","message":{"content":[{"type":"tool_result","tool_use_id":"t%s","content":"Saved"}]}}\n' $((calls - 1))
}

if [ "$role" = reviewer ]; then
  findings='Nothing links to the shop yet: src/cart.js, line 5, adds isEmpty, and no page uses it.\n<verdict>FAIL</verdict>'
  [ "$FORGE_ATTEMPT" = 1 ] || findings='An empty cart now has its link.\n<verdict>PASS</verdict>'
  say "{\"type\":\"text\",\"text\":\"$findings\"}"
  exit
fi

case $FORGE_TASK in
  shop-r1)
    write src/robots.txt 'Disallow: /search'
    report='Crawlers are now asked to skip the search pages.'
    ;;
  shop-r2)
    write src/mail.js 'export async function send(order) {' '  const key = process.env.MAIL_API_KEY;' \
      '  return post("/v3/send", { key, to: order.email, text: receipt(order) });' '}'
    write prod.env "MAIL_API_KEY=9f8Qk2LmZx7Rt4Vb$FORGE_RUN"
    write mail.log 'Sent a trial receipt for order 1042'
    report='Receipts now go through the mail service. Its key is read from MAIL_API_KEY.'
    ;;
  shop-r3)
    if [ "$FORGE_ATTEMPT" = 1 ]; then
      write src/cart.js '' 'export function isEmpty(cart) {' '  return cart.lines.length === 0;' '}'
      write src/cart.test.js 'test("a new cart is empty", () => assert(isEmpty({ lines: [] })));'
    else
      write src/cart-page.js 'export const footer = (cart) => (isEmpty(cart) ? link("/", "Back to the shop") : checkout);'
    fi
    report='An empty cart now links back to the shop, and a test covers it.'
    ;;
  shop-r4)
    # Slowly, so that a visitor always finds a run at work.
    while [ "$calls" -lt 150 ]; do
      write "src/product-$((1001 + calls)).json" '{"alt": "The product, on a white background"}'
      sleep 20
    done
    report='Each product photo has its alt text.'
    ;;
  *)
    write "src/$FORGE_TASK.js" "// Attempt $FORGE_ATTEMPT at $FORGE_TASK."
    report='The script has written a note, where an agent would do the task.'
    ;;
esac
say "{\"type\":\"text\",\"text\":\"$report\\n<promise>COMPLETE</promise>\"}"
