"""A LangGraph agent behind its AG-UI adapter. It offers the page's tools to its model, and keeps a list of stops."""

from typing import Any

from ag_ui_langgraph import LangGraphAgent, add_langgraph_fastapi_endpoint
from fastapi import FastAPI
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from typing_extensions import TypedDict

FromAdapter = TypedDict("FromAdapter", {"ag-ui": dict[str, Any], "tools": list[Any]})


class State(MessagesState, FromAdapter):
    stops: list[str]
    zoomed: str


async def plan(state: State):
    known = [f"{it.description}: {it.value}" for it in state["ag-ui"]["context"]]
    system = {"role": "system", "content": f"{known}, zoomed to {state.get('zoomed')}"}
    reply = await ChatOpenAI(model="local").bind_tools(state["tools"]).ainvoke([system, *state["messages"]])
    stops = [call["args"]["city"] for call in reply.tool_calls]
    return {"messages": [reply], "stops": state.get("stops", []) + stops}


graph = StateGraph(State).add_node(plan).add_edge(START, "plan").compile(checkpointer=InMemorySaver())
api = FastAPI()
add_langgraph_fastapi_endpoint(api, LangGraphAgent(name="planner", graph=graph), "/")
