FROM python:3.12-slim AS build
COPY pyproject.toml README.md LICENSE /source/
COPY vidence /source/vidence
RUN python -m venv /opt/vidence && /opt/vidence/bin/pip install --no-cache-dir '/source[gemini,openai]'

FROM python:3.12-slim
RUN useradd --uid 10001 --home-dir /data vidence && install -d -o vidence -m 700 /data
COPY --from=build /opt/vidence /opt/vidence
# Everything that is written goes to the volume, so the rest can be read-only.
ENV PATH=/opt/vidence/bin:$PATH HOME=/data VIDENCE_HOME=/data/library VIDENCE_MODELS=/data/models
USER 10001
VOLUME /data
EXPOSE 8765
HEALTHCHECK --interval=30s --timeout=10s --start-period=30s \
    CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8765); c.request('GET', '/readyz'); exit(c.getresponse().status != 200)"]
ENTRYPOINT ["vidence"]
CMD ["serve", "--transport", "streamable-http", "--host", "0.0.0.0", "--port", "8765"]
