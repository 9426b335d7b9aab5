"""Two teams' AG-UI endpoints, which know nothing of Afterword."""

from ag_ui_langgraph import LangGraphAgent, add_langgraph_fastapi_endpoint
from fastapi import FastAPI, Request
from langchain.agents import create_agent
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import interrupt
from pydantic_ai import Agent, DeferredToolRequests, Tool
from pydantic_ai.ui.ag_ui import AGUIAdapter

api = FastAPI()
refunds = []


def order_status(order: int) -> dict:
    """Say where an order is."""
    return {"order": order, "status": "shipped"}


def refund(order: int) -> str:
    refunds.append(order)
    return "refunded"


def ask_and_refund(order: int) -> str:
    """Refund an order."""
    return (
        refund(order)
        if interrupt({"prompt": f"Refund {order}?", "choices": ["Yes", "No"]}) == "Yes"
        else "no"
    )


tools = [order_status, Tool(refund, requires_approval=True)]
agent = Agent("openai-chat:local", tools=tools, output_type=[str, DeferredToolRequests])


@api.post("/pydantic-ai")
async def chat(request: Request):
    return await AGUIAdapter.dispatch_request(request, agent=agent)


@api.get("/refunds")
async def take_refunds():
    taken, refunds[:] = refunds[:], []
    return taken


ask_and_refund.__name__ = "refund"
graph = create_agent(ChatOpenAI(model="local"), [order_status, ask_and_refund], checkpointer=InMemorySaver())
add_langgraph_fastapi_endpoint(api, LangGraphAgent(name="support", graph=graph), "/langgraph")


@api.get("/threads/{thread}")
async def read_thread(thread: str):
    state = await graph.aget_state({"configurable": {"thread_id": thread}})
    return [[it.id, it.text] for it in state.values["messages"]]
