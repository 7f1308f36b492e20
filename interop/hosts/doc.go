// Package hosts tests the bookshop with the clients that real hosts are built on:
// the MCP Inspector, the official TypeScript and Go SDKs, and the OpenAI Agents SDK.
//
// Each file in scripts/ drives one of them and prints what it saw as JSON, for a test to judge.
package hosts
