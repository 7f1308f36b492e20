// Reads [{type, value}] and writes, for each, what is wrong with the value or "".
// A type is one that the openai package declares for the Responses API, or
// "strict schema" for one that its own converter must leave as it is.
import { readFileSync } from "node:fs";
import { isDeepStrictEqual } from "node:util";
import { toStrictJsonSchema } from "openai/lib/transform";
import { parseAst } from "rolldown/parseAst";

const file = new URL("resources/responses/responses.d.ts", import.meta.resolve("openai"));
const declared = new Map();

function declare(statements, scope) {
  for (const statement of statements) {
    const node = statement.declaration ?? statement;
    const path = [...scope, node.id?.name];
    if (node.type === "TSModuleDeclaration") declare(node.body.body, path);
    if (node.type === "TSTypeAliasDeclaration") declared.set(path.join("."), { node: node.typeAnnotation, scope });
    if (node.type === "TSInterfaceDeclaration") declared.set(path.join("."), { node: node.body, scope });
  }
}
declare(parseAst(readFileSync(file, "utf8"), { lang: "dts" }).body, []);

const spell = (name) => (name.left ? `${spell(name.left)}.${name.right.name}` : name.name);
const first = (faults) => faults.find(Boolean) ?? "";

function checkNamed(value, name, scope, at) {
  for (let depth = scope.length; depth >= 0; depth--) {
    const found = declared.get([...scope.slice(0, depth), name].join("."));
    if (found) return check(value, found.node, found.scope, at);
  }
  if (name === "Shared.ResponsesModel") return check(value, { type: "TSStringKeyword" }, scope, at); // from another file
  return `${at}: ${name} is not declared`;
}

// As with an object literal in TypeScript, a member that is not declared is a fault.
function checkObject(value, members, scope, at) {
  if (typeof value !== "object" || value === null || Array.isArray(value)) return `${at}: not an object`;
  const keyOf = (member) => member.key?.name ?? member.key?.value;
  const missing = members.find((m) => m.key && !m.optional && !(keyOf(m) in value));
  if (missing) return `${at}: lacks ${keyOf(missing)}`;
  return first(Object.entries(value).map(([key, part]) => {
    const member = members.find((m) => keyOf(m) === key) ?? members.find((m) => m.type === "TSIndexSignature");
    return member ? check(part, member.typeAnnotation.typeAnnotation, scope, `${at}.${key}`) : `${at}: has no ${key}`;
  }));
}

function check(value, node, scope, at) {
  const expect = (holds) => (holds ? "" : `${at}: ${JSON.stringify(value)} does not fit`);
  switch (node.type) {
    case "TSUnknownKeyword": return "";
    case "TSNullKeyword": return expect(value === null);
    case "TSStringKeyword": return expect(typeof value === "string");
    case "TSNumberKeyword": return expect(typeof value === "number");
    case "TSBooleanKeyword": return expect(typeof value === "boolean");
    case "TSLiteralType": return expect(value === node.literal.value);
    case "TSUnionType": return expect(node.types.some((branch) => !check(value, branch, scope, at)));
    case "TSInterfaceBody": return checkObject(value, node.body, scope, at);
    case "TSTypeLiteral": return checkObject(value, node.members, scope, at);
    case "TSTypeReference":
      if (node.typeName.name !== "Array") return checkNamed(value, spell(node.typeName), scope, at);
      return expect(Array.isArray(value)) || first(value.map((part, i) => check(part, node.typeArguments.params[0], scope, `${at}[${i}]`)));
  }
  return `${at}: cannot check a ${node.type}`;
}

function checkStrict(schema) {
  try {
    const converted = toStrictJsonSchema(schema);
    return isDeepStrictEqual(converted, schema) ? "" : `it becomes ${JSON.stringify(converted)}`;
  } catch (error) {
    return error.message;
  }
}

const claims = JSON.parse(readFileSync(0, "utf8"));
console.log(JSON.stringify(claims.map(({ type, value }) => (type === "strict schema" ? checkStrict(value) : checkNamed(value, type, [], type)))));
