openapi: 3.1.0
info:
  title: Lighthouse tides
  version: 1.0.0
servers:
  - url: https://tides.example
paths:
  /harbours/{harbour}/next-tide:
    get:
      operationId: getNextTide
      parameters:
        - { name: harbour, in: path, required: true, schema: { type: string } }
      responses:
        "200":
          description: The time and height of the next high tide.
