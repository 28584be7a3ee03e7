FROM node:24-bookworm-slim AS build
WORKDIR /src
COPY . .
# The first install builds dist/. The second leaves only the native packages, at the versions of the lock file.
RUN npm ci \
 && rm -r node_modules dist/*.map \
 && npm pkg delete devDependencies workspaces \
 && npm install --ignore-scripts \
 && mkdir /app \
 && cp -r --parents package.json LICENSE dist node_modules services/cli/bin /app

FROM debian:bookworm-slim
COPY --from=build /usr/local/bin/node /usr/local/bin/node
COPY --from=build /app /app
RUN ln -s /app/services/cli/bin/viewgate.js /usr/local/bin/viewgate
ENV VIEWGATE_CONFIG=/etc/viewgate/viewgate.yaml
# A number, so that Kubernetes can tell that it is not root.
USER 65532:65532
EXPOSE 8080
ENTRYPOINT ["viewgate"]
CMD ["run"]
