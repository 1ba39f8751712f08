# Run `npm ci` first, which builds the bundle. Then: docker build -t joinery-agent agent
FROM public.ecr.aws/docker/library/node:24-slim
COPY chart/start.cjs chart/files/agent.cjs.gz /agent/
USER 1000:1000
CMD ["node", "/agent/start.cjs"]
