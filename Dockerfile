FROM python:3.11-slim

# Numba needs a cache that it can write to: on another type of CPU it compiles the kernels again.
ENV NUMBA_CACHE_DIR=/var/cache/numba \
    DASK_TEMPORARY_DIRECTORY=/scratch \
    PYTHONUNBUFFERED=1

RUN useradd --create-home --uid 10001 lossgauge \
    && install -d -o lossgauge -g lossgauge /data /data/backtest /scratch /var/cache/numba

COPY pyproject.toml README.md /opt/lossgauge/
COPY src /opt/lossgauge/src
RUN pip install --no-cache-dir "/opt/lossgauge[s3]"

USER 10001
WORKDIR /data
RUN python -c "import lossgauge.scoring.run"

CMD ["lossgauge", "--help"]
