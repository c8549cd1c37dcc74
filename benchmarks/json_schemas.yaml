# Model-written schemas of the kinds that people ask models for. `x-like` shows the benchmark how to
# fill a string that has a pattern: # is a digit, @ a capital, ? a small letter, % a hexadecimal digit.
sentiment:
  type: object
  properties:
    reasoning: {type: string}
    label: {enum: [positive, neutral, negative]}
    confidence: {type: number, minimum: 0, maximum: 1}
  required: [reasoning, label, confidence]
  additionalProperties: false
person:
  type: object
  properties:
    name: {type: string}
    age: {type: integer, minimum: 0, maximum: 130}
    email: {type: string, format: email}
    hobbies: {type: array, items: {type: string}}
  required: [name, age]
address:
  type: object
  properties:
    street: {type: string}
    city: {type: string}
    state: {type: string, pattern: "^[A-Z]{2}$", x-like: "@@"}
    postal_code: {type: string, pattern: '^\d{5}(-\d{4})?$', x-like: "#####"}
    country: {enum: [US, CA, MX]}
  required: [street, city, postal_code, country]
  additionalProperties: false
weather_call:
  type: object
  properties:
    name: {const: get_weather}
    arguments:
      type: object
      properties:
        location: {type: string}
        unit: {enum: [celsius, fahrenheit]}
        days: {type: integer, minimum: 1, maximum: 14}
      required: [location]
      additionalProperties: false
  required: [name, arguments]
  additionalProperties: false
agent_action:
  anyOf:
    - type: object
      properties: {action: {const: search}, query: {type: string}, limit: {type: integer, minimum: 1}}
      required: [action, query]
      additionalProperties: false
    - type: object
      properties: {action: {const: open}, url: {type: string, format: uri}}
      required: [action, url]
      additionalProperties: false
    - type: object
      properties: {action: {const: answer}, text: {type: string}, sources: {type: array, items: {type: integer}}}
      required: [action, text, sources]
      additionalProperties: false
math_steps:
  type: object
  properties:
    steps:
      type: array
      minItems: 1
      items:
        type: object
        properties: {explanation: {type: string}, output: {type: string}}
        required: [explanation, output]
        additionalProperties: false
    final_answer: {type: number}
  required: [steps, final_answer]
  additionalProperties: false
entities:
  type: array
  items:
    type: object
    properties:
      text: {type: string}
      type: {enum: [PERSON, ORGANIZATION, LOCATION, DATE, PRODUCT, EVENT]}
      start: {type: integer, minimum: 0}
      end: {type: integer, minimum: 0}
    required: [text, type, start, end]
invoice:
  type: object
  properties:
    number: {type: string, pattern: "^INV-[0-9]{6}$", x-like: "INV-######"}
    issued: {type: string, format: date}
    seller: {$ref: "#/$defs/party"}
    buyer: {$ref: "#/$defs/party"}
    currency: {enum: [USD, EUR, GBP, JPY, CHF]}
    lines:
      type: array
      minItems: 1
      items:
        type: object
        properties:
          description: {type: string}
          quantity: {type: integer, minimum: 1}
          unit_price: {type: number, minimum: 0}
        required: [description, quantity, unit_price]
        additionalProperties: false
    total: {type: number, minimum: 0}
  required: [number, issued, seller, buyer, currency, lines, total]
  additionalProperties: false
  $defs:
    party:
      type: object
      properties: {name: {type: string}, tax_id: {type: [string, "null"]}}
      required: [name, tax_id]
      additionalProperties: false
calendar_event:
  type: object
  properties:
    title: {type: string, maxLength: 100}
    start: {type: string, format: date-time}
    end: {type: string, format: date-time}
    attendees: {type: array, items: {type: string, format: email}}
    recurring: {type: boolean}
  required: [title, start, end]
  additionalProperties: false
recipe:
  type: object
  properties:
    title: {type: string}
    servings: {type: integer, minimum: 1, maximum: 24}
    ingredients:
      type: array
      items:
        type: object
        properties:
          name: {type: string}
          amount: {type: number, exclusiveMinimum: 0}
          unit: {enum: [g, kg, ml, l, tsp, tbsp, cup, piece]}
        required: [name, amount, unit]
    instructions: {type: array, items: {type: string}, minItems: 2}
  required: [title, servings, ingredients, instructions]
product:
  type: object
  properties:
    sku: {type: string, pattern: "^[A-Z]{3}-[0-9]{4}$", x-like: "@@@-####"}
    name: {type: string, minLength: 1}
    price: {type: number, exclusiveMinimum: 0}
    in_stock: {type: boolean}
    tags: {type: array, items: {type: string}, maxItems: 5}
    dimensions:
      type: object
      properties: {width: {type: number}, height: {type: number}, depth: {type: number}}
      required: [width, height, depth]
      additionalProperties: false
  required: [sku, name, price, in_stock]
  additionalProperties: false
support_ticket:
  type: object
  properties:
    id: {type: string, format: uuid}
    summary: {type: string, maxLength: 200}
    priority: {enum: [low, medium, high, urgent]}
    category: {enum: [billing, account, bug, feature_request, other]}
    assignee: {anyOf: [{type: string}, {type: "null"}]}
  required: [id, summary, priority, category, assignee]
  additionalProperties: false
resume:
  type: object
  properties:
    name: {type: string}
    website: {type: string, format: uri}
    experience:
      type: array
      items:
        type: object
        properties:
          company: {type: string}
          role: {type: string}
          from: {type: string, format: date}
          to: {anyOf: [{type: string, format: date}, {type: "null"}]}
          highlights: {type: array, items: {type: string}}
        required: [company, role, from]
    skills: {type: array, items: {type: string}}
  required: [name, experience, skills]
code_review:
  type: object
  properties:
    verdict: {enum: [approve, comment, request_changes]}
    comments:
      type: array
      items:
        type: object
        properties:
          file: {type: string, pattern: '^[\w/.-]+$', x-like: "src/??????.py"}
          line: {type: integer, minimum: 1}
          severity: {enum: [nit, minor, major, blocker]}
          message: {type: string}
        required: [file, line, severity, message]
        additionalProperties: false
  required: [verdict, comments]
  additionalProperties: false
quiz:
  type: array
  minItems: 1
  maxItems: 10
  items:
    type: object
    properties:
      question: {type: string}
      options: {type: array, items: {type: string}, minItems: 4, maxItems: 4}
      answer: {type: integer, minimum: 0, maximum: 3}
    required: [question, options, answer]
    additionalProperties: false
knowledge_graph:
  type: object
  properties:
    nodes:
      type: array
      items:
        type: object
        properties: {id: {type: integer}, label: {type: string}, color: {type: string, pattern: "^#[0-9a-f]{6}$", x-like: "\\#%%%%%%"}}
        required: [id, label, color]
        additionalProperties: false
    edges:
      type: array
      items:
        type: object
        properties: {source: {type: integer}, target: {type: integer}, relation: {type: string}}
        required: [source, target, relation]
        additionalProperties: false
  required: [nodes, edges]
  additionalProperties: false
ui_tree:
  type: object
  properties:
    type: {enum: [div, button, header, section, field, form]}
    label: {type: string}
    children: {type: array, items: {$ref: "#"}}
  required: [type, label, children]
  additionalProperties: false
query_filter:
  $ref: "#/$defs/filter"
  $defs:
    filter:
      anyOf:
        - type: object
          properties:
            field: {enum: [status, created_at, amount, customer, region]}
            op: {enum: ["=", "!=", "<", ">", like]}
            value: {type: [string, number, boolean]}
          required: [field, op, value]
          additionalProperties: false
        - type: object
          properties:
            combine: {enum: [and, or]}
            filters: {type: array, items: {$ref: "#/$defs/filter"}}
          required: [combine, filters]
          additionalProperties: false
geo_feature:
  type: object
  properties:
    type: {const: Feature}
    geometry:
      oneOf:
        - type: object
          properties: {type: {const: Point}, coordinates: {$ref: "#/$defs/position"}}
          required: [type, coordinates]
          additionalProperties: false
        - type: object
          properties:
            type: {const: LineString}
            coordinates: {type: array, items: {$ref: "#/$defs/position"}, minItems: 2}
          required: [type, coordinates]
          additionalProperties: false
    properties: {type: object, additionalProperties: {type: string}}
  required: [type, geometry, properties]
  additionalProperties: false
  $defs:
    position:
      type: array
      prefixItems: [{type: number, minimum: -180, maximum: 180}, {type: number, minimum: -90, maximum: 90}]
      items: false
      minItems: 2
package_manifest:
  type: object
  properties:
    name: {type: string, pattern: "^[a-z][a-z0-9-]*$", x-like: "????-?????"}
    version: {type: string, pattern: '^\d+\.\d+\.\d+$', x-like: "#.##.#"}
    description: {type: string}
    license: {enum: [MIT, Apache-2.0, BSD-3-Clause, GPL-3.0-only, ISC]}
    private: {type: boolean}
    dependencies: {type: object, additionalProperties: {type: string, x-like: "^#.#.#"}}
  required: [name, version]
deployment:
  type: object
  properties:
    service: {type: string, pattern: "^[a-z0-9-]{1,63}$", x-like: "?????-???"}
    replicas: {type: integer, minimum: 1, maximum: 100}
    containers:
      type: array
      minItems: 1
      items:
        type: object
        properties:
          image: {type: string, x-like: "??????:#.#"}
          ports: {type: array, items: {type: integer, minimum: 1, maximum: 65535}}
          memory: {type: string, pattern: "^[0-9]+(Mi|Gi)$", x-like: "###Mi"}
          restart: {enum: [Always, OnFailure, Never]}
        required: [image]
        additionalProperties: false
  required: [service, replicas, containers]
  additionalProperties: false
log_event:
  type: object
  properties:
    time: {type: string, format: date-time}
    level: {enum: [DEBUG, INFO, WARNING, ERROR]}
    client: {type: string, format: ipv4}
    trace: {type: string, format: uuid}
    status: {type: integer, minimum: 100, maximum: 599}
    message: {type: string}
  required: [time, level, message]
  additionalProperties: false
patient_note:
  type: object
  properties:
    born: {type: string, format: date}
    complaint: {type: string}
    vitals:
      type: object
      properties:
        pulse: {type: integer, minimum: 20, maximum: 250}
        temperature: {type: number, minimum: 30, maximum: 45}
        oxygen: {type: integer, minimum: 50, maximum: 100}
      additionalProperties: false
    diagnoses:
      type: array
      items: {type: string, pattern: '^[A-Z][0-9]{2}(\.[0-9]{1,2})?$', x-like: "@##.#"}
    follow_up: {type: boolean}
  required: [born, complaint, vitals, diagnoses]
  additionalProperties: false
flight_booking:
  type: object
  properties:
    legs:
      type: array
      minItems: 1
      maxItems: 4
      items:
        type: object
        properties:
          origin: {$ref: "#/$defs/airport"}
          destination: {$ref: "#/$defs/airport"}
          date: {type: string, format: date}
        required: [origin, destination, date]
        additionalProperties: false
    cabin: {enum: [economy, premium, business, first]}
    passengers: {type: integer, minimum: 1, maximum: 9}
  required: [legs, cabin, passengers]
  additionalProperties: false
  $defs:
    airport: {type: string, pattern: "^[A-Z]{3}$", x-like: "@@@"}
game_character:
  type: object
  properties:
    name: {type: string, maxLength: 60}
    class: {enum: [warrior, mage, rogue, cleric, ranger]}
    level: {type: integer, minimum: 1, maximum: 99}
    strength: {$ref: "#/$defs/score"}
    dexterity: {$ref: "#/$defs/score"}
    wisdom: {$ref: "#/$defs/score"}
    inventory: {type: array, items: {type: string}, maxItems: 8}
    backstory: {type: string, maxLength: 1000}
  required: [name, class, level, strength, dexterity, wisdom, inventory, backstory]
  $defs:
    score: {type: integer, minimum: 3, maximum: 18}
moderation:
  type: object
  properties:
    flagged: {type: boolean}
    scores:
      type: object
      properties:
        harassment: {$ref: "#/$defs/share"}
        hate: {$ref: "#/$defs/share"}
        spam: {$ref: "#/$defs/share"}
        violence: {$ref: "#/$defs/share"}
      required: [harassment, hate, spam, violence]
      additionalProperties: false
    explanation: {type: [string, "null"]}
  required: [flagged, scores, explanation]
  additionalProperties: false
  $defs:
    share: {type: number, minimum: 0, maximum: 1}
paper_summary:
  type: object
  properties:
    title: {type: string}
    authors: {type: array, items: {type: string}, minItems: 1}
    year: {type: integer, minimum: 1900, maximum: 2100}
    doi: {type: string, pattern: '^10\.\d{4,9}/[-._a-z0-9]+$', x-like: "10.####/????.####"}
    abstract: {type: string}
    keywords: {type: array, items: {type: string}}
  required: [title, authors, year, abstract]
chart:
  type: object
  properties:
    kind: {enum: [bar, line, scatter, pie]}
    title: {type: string}
    series:
      type: array
      items:
        type: object
        properties: {name: {type: string}, values: {type: array, items: {type: number}, minItems: 3}}
        required: [name, values]
        additionalProperties: false
    stacked: {type: boolean}
  required: [kind, title, series]
  additionalProperties: false
payment:
  allOf:
    - $ref: "#/$defs/money"
    - type: object
      properties:
        method: {enum: [card, transfer, wallet]}
        last_four: {type: string, pattern: "^[0-9]{4}$", x-like: "####"}
        memo: {type: string}
      required: [method]
  $defs:
    money:
      type: object
      properties:
        cents: {type: integer, minimum: 1}
        currency: {type: string, pattern: "^[A-Z]{3}$", x-like: "@@@"}
      required: [cents, currency]
meeting_notes:
  type: object
  properties:
    summary: {type: string}
    decisions: {type: array, items: {type: string}}
    actions:
      type: array
      items:
        type: object
        properties:
          owner: {type: string}
          task: {type: string}
          due: {anyOf: [{type: string, format: date}, {type: "null"}]}
          done: {type: boolean}
        required: [owner, task, due, done]
        additionalProperties: false
  required: [summary, decisions, actions]
  additionalProperties: false
