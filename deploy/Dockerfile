# From the root of a checkout: docker build -f deploy/Dockerfile -t revtap .
# The embedded engine needs glibc, so Alpine will not do.
FROM node:22-bookworm-slim AS build
WORKDIR /opt/revtap
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts
COPY . .
RUN npm run build && npm prune --omit=dev --ignore-scripts

FROM node:22-bookworm-slim
# git is for `revtap backfill` and the hook's worker, and ssh for a backfill from an SSH URL.
RUN apt-get update \
  && apt-get install -y --no-install-recommends ca-certificates git openssh-client \
  && rm -rf /var/lib/apt/lists/* \
  && install -d -o node -g node -m 700 /data \
  && ln -s /opt/revtap/dist/revtap.js /usr/local/bin/revtap
COPY --from=build /opt/revtap/package.json /opt/revtap/
COPY --from=build /opt/revtap/node_modules /opt/revtap/node_modules
COPY --from=build /opt/revtap/dist /opt/revtap/dist

# The image's `node` user, by number so that Kubernetes can tell that it is not root.
USER 1000:1000
ENV REVTAP_DATA_DIR=/data
VOLUME /data
EXPOSE 7387
ENTRYPOINT ["revtap"]
CMD ["serve", "--host", "0.0.0.0"]
