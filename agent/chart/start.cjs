// Runs the compressed bundle beside this file from memory, so that nothing needs to be writable.
const { readFileSync } = require('node:fs');
const { compileFunction } = require('node:vm');
const { gunzipSync } = require('node:zlib');

const source = gunzipSync(readFileSync(`${__dirname}/agent.cjs.gz`)).toString();
compileFunction(source, ['require'], { filename: 'agent.cjs' })(require);
