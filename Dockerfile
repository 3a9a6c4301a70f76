# One image for every Nightdesk service in docker-compose.yaml.
FROM python:3.11-slim-bookworm

# Ghostscript reads EPS. The fonts are for text in SVG, and for PDFs that embed none.
RUN apt-get update \
    && apt-get install -y --no-install-recommends curl fontconfig fonts-dejavu-core ghostscript \
    && rm -rf /var/lib/apt/lists/*

COPY requirements-cluster.txt /tmp/
RUN pip install --no-cache-dir -r /tmp/requirements-cluster.txt

COPY . /usr/src/nightdesk
RUN pip install --no-cache-dir --no-deps /usr/src/nightdesk

# Compose runs it as the owner of the project's folder, who has no entry in /etc/passwd here.
ENV USER=nightdesk HOME=/tmp PYTHONUNBUFFERED=1
USER 50000:50000
WORKDIR /tmp
CMD ["nightdesk", "--help"]
