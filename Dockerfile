# One image for every role: the command chooses which. To add your own agents, see docs/deployment.md.
FROM python:3.11-slim AS build
WORKDIR /source
COPY pyproject.toml README.md LICENSE scripts/constraints.txt ./
COPY client_js/src client_js/src
COPY client_js/pages client_js/pages
COPY server server
RUN python -m venv /opt/afterword && /opt/afterword/bin/pip install --no-cache-dir -c constraints.txt .

FROM python:3.11-slim
RUN useradd --create-home afterword && install -d -o afterword /app /data
# The user owns the environment, so that an image built on this one can `pip install`.
COPY --from=build --chown=afterword /opt/afterword /opt/afterword
ENV PATH=/opt/afterword/bin:$PATH PYTHONUNBUFFERED=1 AFTERWORD_HOST=0.0.0.0
USER afterword
WORKDIR /app
EXPOSE 8700
CMD ["afterword", "hub"]
