// Makes calls with an official TypeScript client, and prints each result on a line: client.cjs GENERATION CALLS COMMAND...
// CALLS is a JSON list of [tool, arguments]. A call with `seconds` is left open when the client closes.
const [generation, calls, command, ...args] = process.argv.slice(2);
const [main, stdio, options] = {
  legacy: ["@modelcontextprotocol/sdk/client/index.js", "@modelcontextprotocol/sdk/client/stdio.js", {}],
  auto: ["@modelcontextprotocol/client", "@modelcontextprotocol/client/stdio", { versionNegotiation: { mode: "auto" } }],
}[generation];

async function run() {
  const client = new (require(main).Client)({ name: "interop", version: "1" }, options);
  await client.connect(new (require(stdio).StdioClientTransport)({ command, args, env: process.env }));
  await client.listTools();
  for (const [name, values] of JSON.parse(calls)) {
    const result = client.callTool({ name, arguments: values });
    if (values.seconds) {
      result.catch(() => {});
      await client.listTools();
    } else {
      const { isError, content } = await result;
      console.log(JSON.stringify([Boolean(isError), content[0].text]));
    }
  }
  const closing = Date.now();
  await client.close();
  console.log((Date.now() - closing) / 1000);
}

run();
