openapi: 3.1.0
info: { title: Tides, version: "7" }
paths: {}
components:
  schemas:
    Tide: { $ref: schemas/tide.yaml }
