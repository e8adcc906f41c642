# Build from the top of the checkout: docker build -f deploy/Dockerfile -t wakeline .
FROM python:3.13-slim AS build
WORKDIR /source
COPY requirements.lock .
RUN python -m venv /opt/wakeline && /opt/wakeline/bin/pip install --no-cache-dir --require-hashes -r requirements.lock
COPY pyproject.toml README.md ./
COPY contracts contracts
COPY worker worker
RUN /opt/wakeline/bin/pip install --no-cache-dir --no-deps .

FROM python:3.13-slim
RUN useradd --uid 10001 --create-home wakeline
COPY --from=build /opt/wakeline /opt/wakeline
ENV PATH=/opt/wakeline/bin:$PATH
USER 10001
WORKDIR /home/wakeline
ENTRYPOINT ["wakeline"]
CMD ["worker"]
