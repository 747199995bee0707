description: Split the task into parts that can each be built and reviewed alone
access: read
inputs:
  objection:
    type: string
    default: ""
    description: What a person had against the last plan
