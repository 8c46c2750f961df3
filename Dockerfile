# On glibc, since the kernel is several times slower on musl.
FROM node:24-trixie-slim AS libraries
WORKDIR /opt/orrery
COPY package.json package-lock.json .npmrc ./
# The bundles hold all but the native libraries. Only the client's declarations need zod.
RUN --mount=type=cache,target=/root/.npm \
    npm ci --ignore-scripts --omit=dev && rm -rf node_modules/zod node_modules/@*/*-musl \
 && mv node_modules /opt/native && npm ci --ignore-scripts

FROM libraries AS build
COPY . .
RUN node scripts/build.mjs --image && mkdir /opt/built && cp -r bin dist examples LICENSE /opt/built \
 && chmod -R a+rX /opt/built

# What changes most often comes last.
FROM debian:trixie-slim
COPY --from=libraries /usr/local/bin/node /usr/local/bin/node
COPY --from=libraries /opt/native /opt/orrery/node_modules
RUN useradd --uid 10001 --user-group --home-dir /var/lib/orrery orrery \
 && install -d -o orrery -g orrery /var/lib/orrery && ln -s /opt/orrery/bin/orrery /usr/local/bin/orrery
ENV TMPDIR=/var/lib/orrery
WORKDIR /var/lib/orrery
USER 10001:10001
CMD ["orrery", "--help"]
COPY --from=build /opt/built /opt/orrery
