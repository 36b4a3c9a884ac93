/** The schema types, and the type-level code that infers a TypeScript type from a schema. */

/**
 * A JSON Schema, or a schema from a library that implements Standard JSON Schema, such as zod 4.2
 * and later.
 */
export type Schema = LibrarySchema | JsonSchema;

/** A JSON Schema, draft 2020-12. Write it inline or `as const`, and the type of its values is inferred. */
export interface JsonSchema {
  readonly type?: TypeName | readonly TypeName[];
  readonly description?: string;
  readonly default?: unknown;
  readonly const?: unknown;
  readonly enum?: readonly unknown[];
  readonly properties?: Readonly<Record<string, JsonSchema | boolean>>;
  readonly required?: readonly string[];
  readonly additionalProperties?: JsonSchema | boolean;
  readonly items?: JsonSchema | boolean;
  readonly anyOf?: readonly (JsonSchema | boolean)[];
  readonly oneOf?: readonly (JsonSchema | boolean)[];
  readonly [keyword: string]: unknown;
}

// Any string is accepted, so that a schema imported from a JSON file compiles. Editors still suggest the names.
type TypeName = keyof Scalars | "array" | "object" | (string & Record<never, never>);

/** The parts of Standard Schema and Standard JSON Schema that the SDK uses. */
export interface LibrarySchema<Input = unknown, Output = unknown> {
  readonly "~standard": {
    readonly vendor: string;
    readonly types?: { readonly input: Input; readonly output: Output } | undefined;
    readonly validate: (value: unknown) => Validation<Output> | Promise<Validation<Output>>;
    readonly jsonSchema: Readonly<
      Record<"input" | "output", (options: { target: "draft-2020-12" }) => Record<string, unknown>>
    >;
  };
}

export type Validation<Value = unknown> =
  { readonly value: Value; readonly issues?: undefined } | { readonly issues: readonly Issue[] };

export interface Issue {
  readonly message: string;
  readonly path?: readonly (PropertyKey | { readonly key: PropertyKey })[] | undefined;
}

/** The type that the schema accepts as input, before defaults and transforms apply. */
export type Accepted<S> = S extends LibrarySchema<infer Input> ? Input : Value<S, false>;

/** The type that the schema produces. `Filled` is true if a JSON Schema's defaults have been applied. */
export type Parsed<S, Filled extends boolean = true> =
  S extends LibrarySchema<unknown, infer Output> ? Output : Value<S, Filled>;

interface Scalars {
  string: string;
  number: number;
  integer: number;
  boolean: boolean;
  null: null;
}

type Value<S, Filled> = S extends false
  ? never
  : S extends { const: infer Constant }
    ? Constant
    : S extends { enum: readonly (infer Member)[] }
      ? Member
      : Typed<S, Filled> & Branches<S>;

type Typed<S, Filled> = S extends { type: infer Names }
  ? Named<Names extends readonly (infer Name)[] ? Name : Names, S, Filled>
  : S extends { properties: object }
    ? Fields<S, Filled>
    : unknown;

// No default is applied inside a union, where the branch is not known.
type Branches<S> = S extends { anyOf: readonly (infer Branch)[] } | { oneOf: readonly (infer Branch)[] }
  ? Value<Branch, false>
  : unknown;

type Named<Name, S, Filled> = Name extends keyof Scalars
  ? Scalars[Name]
  : Name extends "array"
    ? Items<S, Filled>
    : Name extends "object"
      ? Fields<S, Filled>
      : unknown;

type Items<S, Filled> = S extends { prefixItems: unknown }
  ? unknown[]
  : S extends { items: infer Item }
    ? Value<Item, Filled>[]
    : unknown[];

type Fields<S, Filled> = S extends { properties: infer P }
  ? Flat<
      { -readonly [K in keyof P as K extends Present<S, P, Filled> ? K : never]: Value<P[K], Filled> } & {
        -readonly [K in keyof P as K extends Present<S, P, Filled> ? never : K]?: Value<P[K], Filled>;
      }
    >
  : Record<string, S extends { additionalProperties: infer Rest } ? Value<Rest, false> : unknown>;

/** The keys that are always present: the required ones and, if `Filled`, those with a default. */
type Present<S, P, Filled> =
  | (S extends { required: readonly (infer Key)[] } ? (string extends Key ? never : Key) : never)
  | (Filled extends true ? { [K in keyof P]: P[K] extends { default: unknown } ? K : never }[keyof P] : never);

/** Makes an editor show one object instead of an intersection. */
type Flat<T> = { [K in keyof T]: T[K] } & unknown;
