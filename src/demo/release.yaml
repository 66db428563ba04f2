title: Release
widgets:
  - {title: Ready, source: tasks, query: state=ready, show: number}
  - {title: Blocked, source: tasks, query: state=blocked, show: number}
  - {title: At work, source: workers, query: state=working, show: number}
  - {title: Spent this week, source: costs, query: range=week, show: number}
  - {title: In progress, source: tasks, query: "state=active&limit=6", columns: [id, title, priority, score]}
  - {title: Spend by model, source: costs, query: "by=model&range=week", show: bars}
  - title: Builds
    every: 60s
    command: >-
      echo '[{"name": "storefront", "branch": "main", "result": "passed", "seconds": 212},
      {"name": "payments", "branch": "main", "result": "passed", "seconds": 348},
      {"name": "search", "branch": "synonyms", "result": "failed", "seconds": 97}]'
  - {title: Open tasks by workspace, source: tasks, label: workspace, show: bars}
