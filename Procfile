hub: afterword hub --host ${HOST:-0.0.0.0}
worker: afterword worker ${AFTERWORD_APP:-afterword.demo:app}
notifier: afterword notifier
