"""The dashboard's parts. The only place in the package that imports Streamlit."""
