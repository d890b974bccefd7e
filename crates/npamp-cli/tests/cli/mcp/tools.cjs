// The official client, with every capability. It prints the names of the tools of the command after the mode.
const { Client } = require("@modelcontextprotocol/client");
const { StdioClientTransport } = require("@modelcontextprotocol/client/stdio");

async function main([mode, command, ...args]) {
  const capabilities = { roots: { listChanged: true }, sampling: {}, elicitation: { form: {}, url: {} } };
  const client = new Client({ name: "test", version: "1" }, { capabilities, versionNegotiation: { mode } });
  client.setRequestHandler("roots/list", () => ({ roots: [] }));
  await client.connect(new StdioClientTransport({ command, args, env: process.env }));
  await new Promise((resolve) => setTimeout(resolve, 500));
  const { tools } = await client.listTools();
  console.log(...tools.map((tool) => tool.name).sort());
  await client.close();
}

main(process.argv.slice(2));
