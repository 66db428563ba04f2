# FORGE's settings. Every key is optional, and a save takes effect at once. `forge doctor` checks them.
# Agents found: {agents}. Trackers found: {trackers}.

# Each folder counts with its direct subfolders. With none, FORGE shows the folder that it is started in.
workspaces:{workspaces}
  # - ~/code

workers:
  max_workers: 10               # FORGE starts no worker past this many
  # default_model: sonnet
  # patterns: ["agent-*"]       # more tmux session names that mark a worker

# Scripts that start workers your own way. Any executable in launchers/, beside this file, counts too.
# launchers:
#   sandboxed:
#     executable: ~/bin/start-in-container
#     models: [sonnet, opus]

# Be told when a worker needs you.
# alerts:
#   ntfy: https://ntfy.sh/a-topic-nobody-can-guess
#   link: http://192.168.1.20:7420
#   report: {at: "09:00", days: [mon, tue, wed, thu, fri]}

# Be warned at 70% and at 90% of a budget.
# cost_tracking:
#   daily_budget_usd: 100
#   monthly_budget_usd: 2000
#   bead_budget_usd: 15
