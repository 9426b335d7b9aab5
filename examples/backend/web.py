"""An existing FastAPI app, with its own login, in front of a hub that has AFTERWORD_SUBMIT=backend."""

import json
import os
import time
from typing import Annotated, Any
from urllib.parse import quote

import httpx
import jwt
from fastapi import Cookie, Depends, FastAPI, HTTPException, Response
from pydantic import BaseModel, Field

from .database import query

SECRET = os.environ["AFTERWORD_SECRET"]
QUESTIONS_A_DAY = {"free": 3, "pro": 1000}
hub = httpx.Client(
    base_url=os.environ.get("AFTERWORD_URL", "http://127.0.0.1:8700"),
    headers={"Authorization": f"Bearer {os.environ['AFTERWORD_API_KEY']}"},
    timeout=15,
)
api = FastAPI()


def logged_in(login: Annotated[str, Cookie()] = "") -> dict[str, Any]:
    if found := query("SELECT * FROM customers WHERE cookie = ?", login):
        return found[0]
    raise HTTPException(401, "Log in first.")


Customer = Annotated[dict[str, Any], Depends(logged_in)]


def call_hub(method: str, path: str, customer: Customer, body: object) -> httpx.Response:
    try:
        return hub.request(
            method, path, json=body, headers={"Afterword-User": quote(customer["id"], safe="")}
        )
    except httpx.TransportError:
        raise HTTPException(503, "The assistant is unavailable. Try again.") from None


@api.post("/token")
def mint_token(customer: Customer) -> dict[str, str]:
    """With it the browser follows, stops and answers this customer's runs, but can't start one."""
    call_hub("PUT", "/v1/contacts", customer, {"email": customer["email"]}).raise_for_status()
    now = int(time.time())
    return {"token": jwt.encode({"sub": customer["id"], "iat": now, "exp": now + 900}, SECRET, "HS256")}


class Question(BaseModel):
    session: str = Field(min_length=1, max_length=200)
    text: str
    key: str = Field(description="Made by the browser, and the same when it sends a question again.")


@api.post("/questions")
def ask(question: Question, customer: Customer) -> Response:
    """A question that is sent again gets the same run, and is charged once."""
    charge = customer["id"], time.strftime("%F", time.gmtime()), json.dumps([question.session, question.key])
    charged_now = query(
        "INSERT OR IGNORE INTO charges SELECT ?, ?, ?"
        " WHERE (SELECT count(*) FROM charges WHERE customer = ? AND day = ?) < ? RETURNING 1",
        *charge,
        *charge[:2],
        QUESTIONS_A_DAY[customer["plan"]],
    )
    if not query("SELECT 1 FROM charges WHERE (customer, day, question) = (?, ?, ?)", *charge):
        raise HTTPException(429, "That was today's last question.")

    context = {"plan": customer["plan"]}
    body = {"agent": "support", "input": question.text, "key": question.key, "context": context}
    reply = call_hub("POST", f"/v1/sessions/{quote(question.session, safe='')}/runs", customer, body)
    if charged_now and reply.is_client_error:
        query("DELETE FROM charges WHERE (customer, day, question) = (?, ?, ?)", *charge)
    return Response(reply.content, reply.status_code, media_type="application/json")


@api.get("/answers")
def list_answers(customer: Customer) -> list[dict[str, Any]]:
    return query("SELECT run, question, state, text FROM answers WHERE customer = ?", customer["id"])
