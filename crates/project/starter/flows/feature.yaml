description: Plan a feature, wait for approval, take each part through `task`, and deliver the whole
needs_task: true
checks:                        # beside those of `task`, so that they guard the last merge too
  - tests: true
  @IF_KNOWN@- tests_can_fail: true
  - { tests_intact: true, on_fail: ask }
steps:
  - uses: plan
    with: { objection: "${{ steps.agree.log }}" }

  - id: agree
    approval: |
      Build it in these parts?
      {% for part in steps.plan.output.parts %}
      {{ loop.index }}. {{ part.title }}
      {{ part.body }}
      {% endfor %}
    routes:
      - { to: build, when: res.ok }
      - { to: plan, else: true }     # `runs reject --reason TEXT` gets a new plan

  - id: build
    flow: task                 # its own `sync` and `deliver` do nothing here, so no half lands
    for_each: steps.plan.output.parts
    task: |
      {{ item.title }}

      {{ item.body }}

      That is part {{ index + 1 }} of the feature below. Earlier parts are done; leave later ones alone.

      {{ ctx.work.body }}

  - uses: sync
  - uses: deliver
